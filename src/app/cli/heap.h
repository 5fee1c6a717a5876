// The program's heap.
#pragma once

namespace weft::cli {

// Asks for huge pages for the first part of the heap. A run reads its state in no order, and with small pages
// a twentieth of its time goes into page faults and misses of the TLB.
void use_huge_pages_for_heap();

}  // namespace weft::cli
