data: banking77
quality: best
output_dir: runs/banking77-best
