#ifndef WARPLINE_SAMPLING_REGISTRY_REGISTRY_H_
#define WARPLINE_SAMPLING_REGISTRY_REGISTRY_H_

#include "cuda/api.h"
#include "sampling/recorder.h"
#include "sampling/registry/captures.h"
#include "sampling/registry/contexts.h"
#include "sampling/registry/cubin_store.h"
#include "sampling/registry/graph_table.h"
#include "sampling/registry/kernel_table.h"
#include "sampling/registry/own_work.h"
#include "sampling/registry/site_table.h"
#include "sampling/selector.h"

namespace warpline::sampling {

// What the program has, as far as its calls have shown. CallHandler keeps the tables up to date, in
// every mode, and the sources read them. Each table is safe for any thread.
struct Registry {
  Registry(const cuda::Api& api, const Selector& selector, Recorder& recorder)
      : captures(api),
        contexts(api, captures, own_work, recorder),
        cubins(api, recorder),
        kernels(selector),
        graphs(api, kernels, sites, recorder) {}

  OwnWork own_work;
  Captures captures;
  Contexts contexts;
  CubinStore cubins;
  KernelTable kernels;
  SiteTable sites;
  GraphTable graphs;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_REGISTRY_REGISTRY_H_
