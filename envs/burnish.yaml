# What the jobs import, for `--sdm conda`. Burnish itself is linked in by burnish.post-deploy.sh.
# No compiler is listed: the one to tune is the user's.
channels:
  - conda-forge
dependencies:
  - python =3.11
  - docker-py =7
  - influxdb-client =1
  - jinja2 =3
  - matplotlib-base =3
  - moocore
  - numba
  - numpy =2
  - pandas
  - pydantic =2
  - pyelftools
  - pymoo =0.6
  - ruamel.yaml
  - scipy =1
