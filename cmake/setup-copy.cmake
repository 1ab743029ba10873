# Copies the files that `optscope setup` builds from into KIT, and writes their hash as KIT/stamp.
# The hash names the folder of what is built, so that no other optscope loads it.
file(REMOVE_RECURSE ${KIT})
foreach(from to IN ZIP_LISTS FROM TO)
  configure_file(${from} ${KIT}/${to} COPYONLY)
endforeach()
foreach(file IN LISTS FROM ALSO_HASHED)
  file(SHA256 ${file} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 stamp "${PROCESSOR}${hashes}")
file(WRITE ${KIT}/stamp ${stamp})
