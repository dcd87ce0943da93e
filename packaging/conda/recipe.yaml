# From the checkout's root: rattler-build build --recipe packaging/conda --channel conda-forge
# variants.yaml has the versions of PETSc and the MPIs; each pair is a package.
package:
  name: ceedgen
  version: 0.2.0

source:
  path: ../..

build:
  number: 0
  string: ${{ mpi }}_h${{ hash }}_0
  skip: not linux
  script:
    - make -j"$CPU_COUNT" install PETSC_DIR="$PREFIX" CAPSTONE_DIR="$PREFIX" PREFIX="$PREFIX"

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ stdlib('c') }}
    - make
  host:
    - ${{ mpi }}
    - petsc
    - petsc * real*
    - libcapstone 5.*
    - libblas * *netlib # linked against the reference, it runs with any BLAS
    - liblapack * *netlib
  run:
    - ${{ mpi }}
    - ${{ pin_compatible('petsc', lower_bound='x.x', upper_bound='x.x') }}
    - petsc * real*
    - ${{ pin_compatible('libcapstone', lower_bound='x.x', upper_bound='x') }}
    - gcc # the CPU back end compiles its kernels at run time
  run_exports:
    - ${{ pin_subpackage('ceedgen', upper_bound='x.x') }}

tests:
  - package_contents:
      files:
        - share/doc/ceedgen/README.md
        - share/doc/ceedgen/docs/images/laplace.svg
  - files:
      source:
        - examples/laplace.c
        - examples/laplace.h
    requirements:
      run:
        - pkg-config
    script:
      - MPICH_CC=gcc OMPI_CC=gcc mpicc -o laplace "$PWD/examples/laplace.c" $(pkg-config --cflags --libs ceedgen) -lm
      - CEEDGEN_CACHE_DIR="$PWD/cache" ./laplace -dm_refine 2 -mat_ceedgen_strict >output
      - awk '/^L2 error/ { good = $3 < 1e-4 } END { exit !good }' output

about:
  summary: Matrix-free finite-element operators for PETSc
  license: BSD-2-Clause
  license_file: LICENSE
