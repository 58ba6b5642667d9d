// Trains a linear model on neighbourhood means with LibTorch. Each node's class
// is that of its neighbours, and its own features are mostly noise.
#include <graph/loader.h>
#include <graph/torch.h>

#include <iostream>

int main() {
  using graph::FromTensor;
  using graph::ToTensor;
  constexpr int64_t kNodes = 4000;
  constexpr int64_t kClasses = 4;
  at::manual_seed(0);
  const at::Tensor nodes = at::arange(kNodes);
  const at::Tensor y = nodes % kClasses;
  const at::Tensor x = at::one_hot(y) + at::randn({kNodes, kClasses});
  const at::Tensor dst = nodes.repeat(20);
  const at::Tensor src =
      at::randint_like(dst, kNodes / kClasses) * kClasses + dst % kClasses;

  const auto network =
      graph::Graph::FromEdges(FromTensor(src), FromTensor(dst), kNodes);
  const graph::Loader loader(
      graph::Sampler::Neighbors(network, {.fanouts = {{10}}}),
      graph::SeedSource::Nodes(network, {{FromTensor(nodes)}}),
      {{FromTensor(x)}, {FromTensor(y)}},
      {.batch_size = 200,
       .shuffle = true,
       .num_workers = 2,
       .allocator = graph::TorchAllocator()});

  const at::Tensor weights = at::zeros({kClasses, kClasses});
  double accuracy = 0;
  graph::Epoch epoch = loader.Begin();
  while (const auto batch = epoch.Next()) {
    const int64_t size = batch->input_ids[0].rows();
    const at::Tensor edges = ToTensor(batch->subgraph.edges[0].index);
    const at::Tensor rows = ToTensor(batch->features[0]);
    const at::Tensor labels = ToTensor(batch->features[1]).slice(0, 0, size);
    const at::Tensor means =
        at::zeros({size, kClasses})
            .index_add(0, edges[1], rows.index_select(0, edges[0])) /
        10;
    const at::Tensor chances = means.matmul(weights).softmax(1);
    weights.sub_(means.t().matmul(chances - at::one_hot(labels, kClasses)) /
                 size);
    accuracy =
        chances.argmax(1).eq(labels).to(at::kDouble).mean().item<double>();
  }
  std::cout << "accuracy on the last batch: " << accuracy << '\n';
  return accuracy > 0.8 ? 0 : 1;
}
