data: clinc150
output_dir: runs/clinc150-minilm
