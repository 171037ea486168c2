# accelerate launch --config_file recipes/accelerate/multi-gpu.yaml --num_processes 4 scripts/train.py RECIPE.yaml
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
gpu_ids: all
num_machines: 1
num_processes: 2
