add_folder(
  FILES activities binding.h debug_switches.h devices fixes interpreter.h launcher_options libraries programs python
        refusals settings.h slurm slurm_line slurm_options.h software.h starters symbols system.h tasks transports
        variables.h vocabulary
  USES schemas)
