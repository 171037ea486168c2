data: clinc150
quality: best
output_dir: runs/clinc150-best
