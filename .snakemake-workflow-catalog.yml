usage:
  mandatory-flags:
    desc: >-
      Install the `burnish` package beside Snakemake first (`pip install` of this repository).
      These flags keep a reinstall from repeating finished measurements.
    flags: --rerun-triggers mtime input params
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
