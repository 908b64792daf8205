# Writes OUTPUT, the C file behind src/compile/embedded.h, from the sources under ROOT.
set(layer ${ROOT}/src/compile)
set(tensor_header ${ROOT}/include/headrace/tensor.cuh)

# Sets `result` to an initialiser of an hri_embedded_file.
function(embed path name result)
  file(READ ${path} hex HEX)
  string(LENGTH "${hex}" digits)
  math(EXPR size "${digits} / 2")
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  set(${result} "{\"${name}\", \"${escaped}\", ${size}}" PARENT_SCOPE)
endfunction()

embed(${tensor_header} headrace/tensor.cuh tensor)
embed(${layer}/probe/probe.cuh probe.cuh probe)

set(prelude "")
file(GLOB_RECURSE names RELATIVE ${layer}/prelude ${layer}/prelude/*)
foreach(name ${names})
  embed(${layer}/prelude/${name} ${name} entry)
  string(APPEND prelude "    ${entry},\n")
endforeach()

set(digests "")
file(GLOB_RECURSE paths ${layer}/*)
foreach(path ${paths} ${tensor_header})
  file(SHA256 ${path} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest "${digests}")

file(WRITE ${OUTPUT} "#include \"compile/embedded.h\"

const hri_embedded_file hri_tensor_header = ${tensor};
const hri_embedded_file hri_probe_header = ${probe};
const hri_embedded_file hri_prelude_files[] = {
${prelude}};
const size_t hri_prelude_file_count = sizeof hri_prelude_files / sizeof *hri_prelude_files;
const char hri_layer_digest[] = \"${digest}\";
")
