data: banking77
output_dir: runs/banking77-minilm
