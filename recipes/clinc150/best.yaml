data: clinc150
quality: best
num_train_epochs: 4  # better on the validation split than the 2 that follow from its size
keep_trained_rows: true  # published figures are for the whole test split
output_dir: runs/clinc150-best
