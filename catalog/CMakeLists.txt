add_folder(
  FILES activities binding.h debug_switches.h fixes interpreter.h launcher_options libraries programs python refusals settings.h
        slurm software.h starters symbols system.h transports variables.h vocabulary
  USES schemas)
