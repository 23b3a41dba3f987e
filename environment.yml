# conda env create -f environment.yml && conda activate reco
name: reco
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - c-compiler
  - make
  - pip
  - pip:
      - --constraint requirements.lock
      - --editable .[train,lab,robot,bags,onnx,cluster]
