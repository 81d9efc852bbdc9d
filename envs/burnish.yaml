# What the jobs import, for `--sdm conda`. Burnish itself is linked in by burnish.post-deploy.sh.
# No compiler is listed: the one to tune is the user's.
channels:
  - conda-forge
dependencies:
  - python =3.11
  - docker-py =7
  - jinja2 =3
  - matplotlib-base =3
  - numba
  - numpy =2
  - pandas
  - pydantic =2
  - pyelftools
  - ruamel.yaml
  - scipy =1
  - pip
  - pip:
      - influxdb-client>=1.50,<2
      - moocore>=0.3,<0.4
      - pymoo>=0.6.1,<0.7
