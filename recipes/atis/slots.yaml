data: atis
train_slots: true
output_dir: runs/atis-slots
