#!/bin/bash
#SBATCH --job-name=ceedgen-scaling
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --exclusive
#SBATCH --time=00:20:00
#
# A sweep with one rank for each GPU, over the powers of two that fit the allocation. From the checkout, after
# `make build/bin/scaling` against a PETSc with CUDA:
#
#   sbatch --account=... --partition=... --nodes=16 examples/scaling/slurm.sh [PETSc options]
#
# If MPI is not GPU-aware, give -use_gpu_aware_mpi 0. PETSc picks a rank's GPU from its number.
set -euo pipefail
cd "$SLURM_SUBMIT_DIR"
build=${BUILD:-build}
table=$build/scaling-$SLURM_JOB_ID.csv
per_node=$SLURM_NTASKS_PER_NODE

ranks=1
for ((n = 2; n <= SLURM_JOB_NUM_NODES * per_node; n *= 2)); do ranks+=,$n; done

examples/scaling/run --program "$build/bin/scaling" --csv "$table" --ranks "$ranks" \
  --launcher "srun --ntasks={ranks} --nodes={nodes} --distribution=block" --ranks-per-node "$per_node" \
  --weak "${WEAK:-1e6,1e7}" --strong "${STRONG:-1e4,1e5,1e6,3e6,1.7e7}" -- -dm_vec_type cuda "$@"
examples/scaling/plot "$table"
