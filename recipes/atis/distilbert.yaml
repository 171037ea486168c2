data: atis
model_name_or_path: distilbert/distilbert-base-uncased
train_slots: false
output_dir: runs/atis-distilbert
