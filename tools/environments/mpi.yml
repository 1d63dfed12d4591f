# Open MPI, for //nn/parallel, unless MPI_HOME names another installation.
channels: [conda-forge]
dependencies:
  - openmpi=5.0.11
