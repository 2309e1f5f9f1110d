# The optional programs: R's tergm, graph-tool and llama.cpp. Install chirplab into it with pip.
name: chirplab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - r-base=4.5
  - r-tergm
  - r-fixest
  - r-survival
  - rpy2
  - graph-tool-base
  - llama.cpp=*=cpu*
