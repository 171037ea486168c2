data: snips
train_slots: true
output_dir: runs/snips-slots
