// All the examples of `warpgrind explain` in one program, to compile once. Its argument chooses one.
#include <map>
#include <string>

namespace bank_conflict_bad {
#include "../../../src/advice/explain/topics/bank-conflict/bad.cu"
}
namespace bank_conflict_corrected {
#include "../../../src/advice/explain/topics/bank-conflict/corrected.cu"
}
namespace uncoalesced_bad {
#include "../../../src/advice/explain/topics/uncoalesced/bad.cu"
}
namespace uncoalesced_corrected {
#include "../../../src/advice/explain/topics/uncoalesced/corrected.cu"
}
namespace race_bad {
#include "../../../src/advice/explain/topics/race/bad.cu"
}
namespace race_corrected {
#include "../../../src/advice/explain/topics/race/corrected.cu"
}
namespace misaligned_bad {
#include "../../../src/advice/explain/topics/misaligned/bad.cu"
}
namespace misaligned_corrected {
#include "../../../src/advice/explain/topics/misaligned/corrected.cu"
}
namespace fragile_alignment_bad {
#include "../../../src/advice/explain/topics/fragile-alignment/bad.cu"
}
namespace fragile_alignment_corrected {
#include "../../../src/advice/explain/topics/fragile-alignment/corrected.cu"
}
namespace out_of_bounds_bad {
#include "../../../src/advice/explain/topics/out-of-bounds/bad.cu"
}
namespace out_of_bounds_corrected {
#include "../../../src/advice/explain/topics/out-of-bounds/corrected.cu"
}
namespace uninitialized_bad {
#include "../../../src/advice/explain/topics/uninitialized/bad.cu"
}
namespace uninitialized_corrected {
#include "../../../src/advice/explain/topics/uninitialized/corrected.cu"
}
namespace barrier_bad {
#include "../../../src/advice/explain/topics/barrier/bad.cu"
}
namespace barrier_corrected {
#include "../../../src/advice/explain/topics/barrier/corrected.cu"
}

int main(int, char **argv) {
  const std::map<std::string, int (*)()> examples = {
      {"bank-conflict/bad", bank_conflict_bad::main},
      {"bank-conflict/corrected", bank_conflict_corrected::main},
      {"uncoalesced/bad", uncoalesced_bad::main},
      {"uncoalesced/corrected", uncoalesced_corrected::main},
      {"race/bad", race_bad::main},
      {"race/corrected", race_corrected::main},
      {"misaligned/bad", misaligned_bad::main},
      {"misaligned/corrected", misaligned_corrected::main},
      {"fragile-alignment/bad", fragile_alignment_bad::main},
      {"fragile-alignment/corrected", fragile_alignment_corrected::main},
      {"out-of-bounds/bad", out_of_bounds_bad::main},
      {"out-of-bounds/corrected", out_of_bounds_corrected::main},
      {"uninitialized/bad", uninitialized_bad::main},
      {"uninitialized/corrected", uninitialized_corrected::main},
      {"barrier/bad", barrier_bad::main},
      {"barrier/corrected", barrier_corrected::main},
  };
  return examples.at(argv[1])();
}
