// Where a trial's session lives. It needs no LibTorch.
#pragma once

#include <boost/core/noncopyable.hpp>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/detail/any_policy.hpp>
#include <fxbench/trial/detail/worker.hpp>

namespace fxbench::detail {

/// Each request is one of a Session's, and may throw WorkerLost.
class Venue : boost::noncopyable {
 public:
  virtual ~Venue() = default;

  virtual Loaded load(bool check) = 0;
  virtual Prepared prepare(const AnySpec& spec, const Entry& entry) = 0;
  virtual Timed time(const AnyTimer& timer, Phase phase, const std::vector<std::string>& sides) = 0;
  virtual Prepared recheck(const std::string& side) = 0;
  virtual void release() = 0;

  /// Whether the session is there, with all that was prepared in it.
  [[nodiscard]] virtual bool holds() const = 0;

  /// What the last request announced last: a pass, or while timing a side's name.
  [[nodiscard]] virtual std::string stage() const { return ""; }

  /// Whether the last request was refused memory.
  [[nodiscard]] virtual bool ran_out() const { return false; }
};

/// `Subject` is a Graph or a Target. The worker knows the policies by their names.
template <class Subject>
class WorkerVenue final : public Venue {
 public:
  /// The first two must outlive it.
  WorkerVenue(Worker& worker, const Subject& subject, LoadOptions options = {})
      : worker_(&worker), subject_(&subject), options_(options) {}

  Loaded load(bool check) override {
    options_.check = check;
    Loaded loaded = worker_->load(*subject_, options_);
    generation_ = worker_->generation();
    return loaded;
  }

  Prepared prepare(const AnySpec& /*spec*/, const Entry& entry) override {
    return worker_->prepare(subject_->name, entry);
  }

  Timed time(const AnyTimer& timer, Phase phase, const std::vector<std::string>& sides) override {
    return worker_->time(subject_->name, timer.name, phase, sides);
  }

  Prepared recheck(const std::string& side) override {
    return worker_->recheck(subject_->name, side);
  }

  void release() override {
    const bool held = holds();
    generation_.reset();
    if (held) worker_->release(subject_->name);
  }

  [[nodiscard]] bool holds() const override {
    return worker_->running() && generation_ == worker_->generation();
  }

  [[nodiscard]] std::string stage() const override { return worker_->stage(); }
  [[nodiscard]] bool ran_out() const override { return worker_->status().ran_out; }

 private:
  Worker* worker_;
  const Subject* subject_;
  LoadOptions options_;
  std::optional<std::size_t> generation_;
};

}  // namespace fxbench::detail
