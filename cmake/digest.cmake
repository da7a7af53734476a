# cmake -DLIST=FILE -DOUTPUT=HEADER -P digest.cmake: writes a digest of the files that LIST names.
file(STRINGS "${LIST}" files ENCODING UTF-8)
foreach(file IN LISTS files)
  file(SHA256 "${file}" own)
  string(SHA256 digest "${digest}${own}")
endforeach()
string(SUBSTRING "${digest}" 0 16 digest)
file(WRITE "${OUTPUT}" "inline constexpr const char* kAnalysisDigest = \"${digest}\";\n")
