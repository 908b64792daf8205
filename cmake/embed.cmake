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
foreach(folder library cpu mended host)
  string(APPEND prelude "const hri_embedded_file hri_${folder}_files[] = {\n")
  file(GLOB_RECURSE names RELATIVE ${layer}/prelude/${folder} ${layer}/prelude/${folder}/*)
  foreach(name ${names})
    embed(${layer}/prelude/${folder}/${name} ${name} entry)
    string(APPEND prelude "    ${entry},\n")
  endforeach()
  string(APPEND prelude "    {0}};\n")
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
${prelude}const char hri_layer_digest[] = \"${digest}\";
")
