data: snips
train_slots: false
output_dir: runs/snips-minilm
