# For HierGNN on BART, T5, Pegasus or mBART, which name the layers to wrap. AttnGCN reads its
# backbone's layers outside their forward, and takes plain DDP.
compute_environment: LOCAL_MACHINE
distributed_type: FSDP
num_machines: 1
num_processes: 8
fsdp_config:
  fsdp_version: 2
  fsdp_auto_wrap_policy: TRANSFORMER_BASED_WRAP
  fsdp_reshard_after_forward: true
  fsdp_state_dict_type: FULL_STATE_DICT
  # Every process reads the sentence flags, which are a buffer, as it loads.
  fsdp_cpu_ram_efficient_loading: false
