add_folder(
  FILES bands.h bins call packing.h stretch track weave.h
  USES schemas)
