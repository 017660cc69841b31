// Clusters events as a framework would: one shared algorithm, and a workspace for each thread.
//
//     clusters CELLS 'preset = "generic"' < energies.txt
//
// Each line of the input holds the energy of every cell in one event.

#include <ferreco.h>

#include <cstdio>
#include <future>
#include <iostream>
#include <iterator>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

struct Cluster {
    float e, eta, phi;
    uint32_t cells;
};

static void check(ferreco_status status) {
    if (status != FERRECO_OK) throw std::runtime_error(ferreco_last_error());
}

static std::vector<Cluster> cluster(const ferreco_algorithm* algorithm, const std::vector<float>& energies) {
    ferreco_workspace* workspace;
    check(ferreco_workspace_new(algorithm, &workspace));
    const std::unique_ptr<ferreco_workspace, void (*)(ferreco_workspace*)> owner(workspace, ferreco_workspace_free);

    const ferreco_column event[] = {{"energy", FERRECO_F32, energies.data(), energies.size(), nullptr, 0}};
    check(ferreco_reconstruct(workspace, event, std::size(event)));

    const auto result = [&](const char* name) {
        ferreco_column column;
        check(ferreco_result(workspace, name, &column));
        return column;
    };
    const auto floats = [&](const char* name) { return static_cast<const float*>(result(name).values); };
    const float *e = floats("e"), *eta = floats("eta"), *phi = floats("phi");
    const ferreco_column cells = result("cells");
    std::vector<Cluster> clusters;
    for (size_t i = 0; i < cells.lists; ++i) {
        clusters.push_back({e[i], eta[i], phi[i], cells.offsets[i + 1] - cells.offsets[i]});
    }
    return clusters;
}

int main(int argc, char** argv) try {
    if (argc != 3) throw std::runtime_error("usage: clusters CELLS SETTINGS < ENERGIES");
    ferreco_algorithm* algorithm;
    check(ferreco_algorithm_open("topo", argv[1], argv[2], nullptr, &algorithm));
    const std::unique_ptr<ferreco_algorithm, void (*)(ferreco_algorithm*)> owner(algorithm, ferreco_algorithm_free);

    std::vector<std::future<std::vector<Cluster>>> events;
    for (std::string line; std::getline(std::cin, line);) {
        std::istringstream numbers(line);
        const std::vector<float> energies(std::istream_iterator<float>(numbers), {});
        events.push_back(std::async(std::launch::async, cluster, algorithm, energies));
    }
    for (size_t event = 0; event < events.size(); ++event) {
        for (const Cluster& found : events[event].get()) {
            std::printf("%zu %.9g %.9g %.9g %u\n", event, found.e, found.eta, found.phi, found.cells);
        }
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
