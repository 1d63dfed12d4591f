# Writes the C++ samples of Markdown files as sources in the folder `out`. A sample that is a whole
# file gets a file. The others become functions of one file, after context.h.

BEGIN { shared = out "/fragments.cc" }

/^```cpp$/ {
  inside = 1
  body = "#line " (FNR + 1) " \"" FILENAME "\"\n"
  headers = ""
  plain = body
  next
}

inside && /^```$/ {
  inside = 0
  ++count
  if (body ~ /\n(int main\(|namespace )/) {
    sub(/#pragma once/, "", body)
    printf "%s", body > (out "/sample_" count ".cc")
  } else if (body ~ /\nTEST\(/) {
    printf "%snamespace tessera::harness {\n%s}\n", headers, plain > shared
  } else {
    printf "%snamespace tessera::sample {\nvoid number_%d() {\n%s}\n}\n", headers, count, plain > shared
  }
  next
}

inside {
  body = body $0 "\n"
  if (/^#include /) headers = headers $0 "\n"
  plain = plain (/^#include / ? "" : $0) "\n"
}

NR == 1 { print "#include \"tessera/tests/docs/context.h\"" > shared }
