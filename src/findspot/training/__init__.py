"""Networks, the MEB regulariser, sampling, the trainer and export. Needs torch."""
