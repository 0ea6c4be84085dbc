#ifndef CUSIM_IO_CONFIG_SETTINGS_H
#define CUSIM_IO_CONFIG_SETTINGS_H

#include "io/config/tree.h"

// Fills the model with the settings that the config gives.
MUST_CHECK Status config_settings(Tree *tree, Entry top, Model *model);

#endif
