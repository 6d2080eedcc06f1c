#pragma once

#include "gate/store/store.hpp"

// Steps that the store's transactions share.
namespace kernel_gate::store {

/// Adds it if it is new, and gives its id.
Id note_repository(sql::Connection& database, const Repository& repository);
std::optional<Id> find_repository(sql::Connection& database, const Repository& repository);
Id team_of(sql::Connection& database, Id repository);

/// A run's hosts and measurements.
void add_history(sql::Connection& database, const NewRun& run, Id repository, Id id);
void remove_history(sql::Connection& database, const Run& run);

Id insert_token(sql::Connection& database, const Token& token, const std::string& digest);

std::optional<Team> read_team(sql::Connection& database, Id id);
/// `bytes` may be negative.
void count_bytes(sql::Connection& database, Id team, std::int64_t bytes);
/// The same, but it throws OverQuota if more than the quota would then be stored.
void charge_bytes(sql::Connection& database, Id team, std::int64_t bytes);

/// The jobs whose `column` has this value, with their results.
void remove_hosted_jobs_by(sql::Connection& database, std::string_view column, Id value, Id team);

std::string select_hosted_jobs(std::string_view rest);
HostedJob read_hosted_job(sql::Rows& row);

}  // namespace kernel_gate::store
