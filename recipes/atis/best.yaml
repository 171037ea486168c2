data: atis
quality: best
train_slots: false
output_dir: runs/atis-best
