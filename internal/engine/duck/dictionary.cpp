// DuckDB's C API cannot say that two vectors share a dictionary. Only then does DuckDB hash,
// group or compute once for each entry, so these call the two C++ functions that its own
// Parquet reader uses. The library comes without C++ headers, hence the declarations. If a
// release changes either signature, the link fails.

#include <cstdint>
#include <memory>

namespace duckdb {

struct LogicalType;
struct SelectionVector;
class DictionaryEntry; // whose first member is the Vector of its values

template <class T, bool SAFE> struct shared_ptr { std::shared_ptr<T> internal; };
using Entry = shared_ptr<DictionaryEntry, true>;

struct DictionaryVector {
	static Entry CreateReusableDictionary(const LogicalType &type, const uint64_t &size);
};

class Vector {
public:
	void Dictionary(Entry entries, const SelectionVector &indexes, uint64_t count);
};

} // namespace duckdb

using namespace duckdb;

extern "C" {

// Gives null if there is no memory.
void *flightgateNewDictionary(void *type, uint64_t size) try {
	return new Entry(DictionaryVector::CreateReusableDictionary(*static_cast<LogicalType *>(type), size));
} catch (...) {
	return nullptr;
}

void *flightgateDictionaryValues(void *dictionary) { return static_cast<Entry *>(dictionary)->internal.get(); }

int flightgateUseDictionary(void *vector, void *dictionary, void *indexes, uint64_t count) try {
	static_cast<Vector *>(vector)->Dictionary(*static_cast<Entry *>(dictionary), *static_cast<SelectionVector *>(indexes), count);
	return 1;
} catch (...) {
	return 0;
}

// The vectors that use it keep it alive.
void flightgateDropDictionary(void *dictionary) { delete static_cast<Entry *>(dictionary); }
}
