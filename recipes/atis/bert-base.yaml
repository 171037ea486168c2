data: atis
model_name_or_path: google-bert/bert-base-uncased
train_slots: false
output_dir: runs/atis-bert-base
