# The bundled sample is model-written, and no benchmark.
data: sample
output_dir: runs/sample
