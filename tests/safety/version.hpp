#pragma once

namespace safety {

// Each runs its library's models::net::Model on models::net::weights().
float first_version(float x);
float rescaled_version(float x);
float retrained_version(float x);

}  // namespace safety
