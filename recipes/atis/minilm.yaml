# The default recipe. Whatever it leaves out follows from the data.
data: atis
train_slots: false
output_dir: runs/atis-minilm
