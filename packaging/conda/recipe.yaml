# For rattler-build. It builds the checkout that it stands in, with conda-forge's libraries.
package:
  name: perfwrap
  version: 1.0.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  # conda-forge has no OTF2, and its Dear ImGui is not the version that the viewer is written for.
  script: >-
    CMAKE_GENERATOR=Ninja CMAKE_BUILD_PARALLEL_LEVEL=$CPU_COUNT
    $PYTHON -m pip install . --verbose --no-deps --no-build-isolation --no-compile
    -C build-dir=build -C cmake.define.PERFWRAP_OTF2=OFF -C cmake.define.PERFWRAP_VIEWER=OFF
  python:
    version_independent: true
  dynamic_linking:
    # Not the preloaded library, which must not bring the environment's libraries into a job.
    binary_relocation:
      - python-scripts/perfwrap # bin/perfwrap, in a package for every Python
      - lib/perfwrap/perfwrap-agent
      - lib/perfwrap/signal-sentinel

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.20
    - ninja
    - pkg-config
  host:
    - python >=3.10
    - pip
    - scikit-build-core >=1.0
    - cli11
    - elfutils
    - fmt
    - libhwloc >=2
    - libsqlite
    - nlohmann_json
    - papi
    - zlib
    - zstd
    # pkg-config asks for these on behalf of elfutils and hwloc.
    - liblzma-devel
    - libxml2-devel
  run:
    - python >=3.8
  ignore_run_exports:
    from_package:
      - liblzma-devel
      - libxml2-devel
      - python

tests:
  - python:
      imports:
        - perfwrap
  - script:
      - perfwrap -o run python -c "import perfwrap; perfwrap.step(work=7)"
      - perfwrap report run --format json | grep '"work":.*7'

about:
  summary: Explains why a parallel job is slow, and what to change
  license: MIT
  license_file:
    - LICENSE
    - NOTICES.md
