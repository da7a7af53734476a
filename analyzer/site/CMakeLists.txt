add_folder(
  FILES ascend debug devices fabric network risk shm site
  USES analyzer/ingest
  LIBRARIES nlohmann_json::nlohmann_json)
