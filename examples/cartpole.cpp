// Trains a small network to balance a pole on a cart, by evolution strategies over MPI.
//
//   mpirun -np N cartpole [GENERATIONS] [STEPS]
//
// Each generation tries 120 variations of the network for STEPS steps each. The ranks share these
// out, so the work and the result are the same for any N.
//
// Slow:  mpirun -np 4 --oversubscribe --cpu-set 0 --bind-to core:overload-allowed cartpole
// Fixed: mpirun -np 4 --oversubscribe --bind-to none cartpole
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>

namespace {

constexpr int kInputs = 4, kHidden = 8, kWeights = (kInputs + 1) * kHidden;
constexpr int kPopulation = 120, kLongestEpisode = 500;
constexpr double kNoise = 0.3, kLearningRate = 0.1;

using Weights = std::array<double, kWeights>;
using State = std::array<double, kInputs>;  // position, speed, angle, angular speed

bool pushes_right(const Weights& weights, const State& state) {
  double vote = 0;
  for (size_t unit = 0; unit < kHidden; ++unit) {
    const double* own = &weights[unit * (kInputs + 1)];
    vote += own[kInputs] * std::tanh(std::inner_product(state.begin(), state.end(), own, 0.0));
  }
  return vote > 0;
}

// The dynamics of Barto, Sutton and Anderson's cart-pole. Returns whether the pole is still up.
bool step(State& state, bool right) {
  constexpr double kGravity = 9.8, kMass = 1.1, kPoleMass = 0.1, kHalfLength = 0.5, kDt = 0.02;
  auto& [position, speed, angle, turning] = state;
  const double cosine = std::cos(angle);
  const double sine = std::sin(angle);
  const double push =
      ((right ? 10 : -10) + kPoleMass * kHalfLength * turning * turning * sine) / kMass;
  const double torque = (kGravity * sine - cosine * push) /
                        (kHalfLength * (4.0 / 3 - kPoleMass * cosine * cosine / kMass));
  position += kDt * speed;
  speed += kDt * (push - kPoleMass * kHalfLength * torque * cosine / kMass);
  angle += kDt * turning;
  turning += kDt * torque;
  return std::abs(position) < 2.4 && std::abs(angle) < 0.21;
}

// The mean length of an episode.
double reward(const Weights& weights, int steps, unsigned seed) {
  std::minstd_rand random(seed + 1);
  std::uniform_real_distribution<double> start(-0.05, 0.05);
  int episodes = 0;
  for (int done = 0; done < steps; ++episodes) {
    State state{start(random), start(random), start(random), start(random)};
    bool standing = true;
    for (int age = 0; standing && age < kLongestEpisode && done < steps; ++age, ++done) {
      standing = step(state, pushes_right(weights, state));
    }
  }
  return static_cast<double>(steps) / episodes;
}

// Every rank draws the same variations, so that only rewards need to travel.
std::array<Weights, kPopulation> draw_variations(std::mt19937& random) {
  std::normal_distribution<double> normal;
  std::array<Weights, kPopulation> variations{};
  for (int member = 0; member < kPopulation; member += 2) {
    for (int i = 0; i < kWeights; ++i) {
      variations[member][i] = normal(random);
      variations[member + 1][i] = -variations[member][i];
    }
  }
  return variations;
}

// Returns the population's mean reward.
double train_one_generation(Weights& weights, std::mt19937& random, int steps, int rank,
                            int ranks) {
  const auto variations = draw_variations(random);
  const unsigned seed = random() % 1'000'000;
  std::array<double, kPopulation> rewards{};
  for (int member = rank; member < kPopulation; member += ranks) {
    Weights varied = weights;
    for (int i = 0; i < kWeights; ++i) varied[i] += kNoise * variations[member][i];
    rewards[member] = reward(varied, steps, seed);
  }
  MPI_Allreduce(MPI_IN_PLACE, rewards.data(), kPopulation, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  for (int member = 0; member < kPopulation; ++member) {
    const auto beaten = std::count_if(rewards.begin(), rewards.end(),
                                      [&](double other) { return other < rewards[member]; });
    const double standing = static_cast<double>(beaten) / kPopulation - 0.5;
    for (int i = 0; i < kWeights; ++i) {
      weights[i] +=
          kLearningRate / kNoise * standing * variations[member][i] / std::sqrt(kPopulation);
    }
  }
  return std::accumulate(rewards.begin(), rewards.end(), 0.0) / kPopulation;
}

}  // namespace

int main(int argc, char** argv) {
  const auto generations = static_cast<int>(argc > 1 ? std::strtol(argv[1], nullptr, 10) : 40);
  const auto steps = static_cast<int>(argc > 2 ? std::strtol(argv[2], nullptr, 10) : 10'000);
  if (generations < 1 || steps < 1) {
    std::fputs("usage: cartpole [GENERATIONS] [STEPS], both at least 1\n", stderr);
    return 2;
  }
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  std::mt19937 random(7);
  Weights weights{};
  for (double& weight : weights) weight = std::normal_distribution(0.0, kNoise)(random);
  double first = 0;
  double last = 0;
  for (int generation = 0; generation < generations; ++generation) {
    last = train_one_generation(weights, random, steps, rank, ranks);
    if (generation == 0) first = last;
  }
  if (rank == 0) {
    std::printf("cartpole: mean reward went from %.1f to %.1f of %d in %d generations\n", first,
                last, kLongestEpisode, generations);
  }
  MPI_Finalize();
}
