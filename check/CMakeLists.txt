add_folder(
  FILES batch_script launches node output result script shell shell_words slurm_faults slurm_values
  USES analyzer/site report/render
  LIBRARIES nlohmann_json::nlohmann_json)
