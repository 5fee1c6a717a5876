// An open weft0, which can also make plain verbs' QPs and CQs.
#pragma once

#include "device/api/errors.h"
#include "device/api/verbs_objects.h"

namespace weft::verbs {

class Context : public api::VerbsContext {
 public:
  explicit Context(ibv_device& listed);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { mrc_destroy_context(mrc_); }

  static Context& own(ibv_context* context) {
    api::need(context != nullptr && from(context) != nullptr);
    return *static_cast<Context*>(context);
  }

  mrc_context* mrc() const { return mrc_; }

 private:
  mrc_context* mrc_;
};

}  // namespace weft::verbs
