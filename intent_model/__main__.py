from intent_model.cli import main

main()
