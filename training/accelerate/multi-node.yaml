# On each node, also pass --machine_rank and --main_process_ip to `accelerate launch`.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
num_processes: 16
main_process_port: 29500
rdzv_backend: static
same_network: true
gpu_ids: all
use_cpu: false
