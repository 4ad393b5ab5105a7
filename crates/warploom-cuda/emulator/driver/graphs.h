// Graphs, as they are built. Instantiating one copies it, and so does each launch of that copy.
#pragma once

#include <optional>

#include "modules.h"

namespace emulator {

struct Graph;

struct Node {
    Handle handle;
    NodeType type;
    // The positions of the nodes that it depends on, all of which come before it.
    std::vector<size_t> after;
    bool is_enabled = true;

    // Where it runs. An empty node and a host function have none.
    SharedContext context;
    // A kernel's.
    std::optional<Launch> launch;
    // A copy's, a memset's or a host function's.
    Work work;
    // A conditional's.
    Handle condition = 0;
    ConditionalType conditional_type = ConditionalType::If;
    std::shared_ptr<Graph> body;
};

struct Graph {
    std::vector<Node> nodes;
    // Those that were made for it, and the value with which each starts a run, if it has one.
    std::map<Handle, std::optional<unsigned>> conditions;
    std::map<Handle, SharedContext> condition_contexts;
    // A body's own handle, which its node hands out by address. Other graphs have none.
    Handle body_handle = 0;
    // Shared with each of its instances.
    std::shared_ptr<char> instances = std::make_shared<char>();

    // Looks in bodies too.
    Node* find(Handle node);
};

std::shared_ptr<Graph> find_graph(Handle graph);

// Fails if the node's graph has been destroyed.
Node& find_node(Handle node);

// Changes a kernel node, which keeps its attributes.
void set_kernel(Node& node, const KernelParameters& parameters);

// Runs the body of a call that uses graphs, while no other does.
Result with_graphs(const Work& body);

}  // namespace emulator
