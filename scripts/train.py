"""accelerate launch scripts/train.py [RECIPE.yaml] [--field value ...]"""

import sys

from intent_model.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
