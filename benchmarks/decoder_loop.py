"""The set autoencoder's loss, decoded one token at a time in plain torch. A benchmark's peer and a test's reference."""

import torch
from torch.nn import functional


def loss(model, members, code):
    hidden, cell = (list(part) for part in code.state.transpose(0, 1).chunk(2))
    keys, logits = model.key(code.outputs), []
    for x in model.embedding(functional.pad(members, (1, 0), value=model.start)).unbind(1):
        for layer, weights in enumerate(model.decoder.all_weights):
            x, cell[layer] = torch.lstm_cell(x, (hidden[layer], cell[layer]), *weights)
            hidden[layer] = x
        x = model.decoder_norm(x)
        attention = model.score(torch.tanh(model.query(x)[:, None] + keys)).softmax(1)
        logits.append(model.readout(torch.cat([x, (attention.mT @ code.outputs)[:, 0]], 1)))
    wanted = functional.pad(members, (0, 1), value=model.end)
    return functional.cross_entropy(torch.cat(logits), wanted.T.flatten())
