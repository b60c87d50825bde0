// job RUN: predicts with what job.cc trained.

#include <ingot/c.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char** argv) {
  ingot_model* model = NULL;
  ingot_values* point = NULL;
  ingot_values* answer = NULL;
  const char* side = NULL;
  if (argc != 2) return 2;
  if (ingot_load(argv[1], NULL, &model) || ingot_values_create(&point) ||
      ingot_add_number(point, "x", 2) || ingot_add_number(point, "y", 9) ||
      ingot_predict(model, point, &answer) || ingot_get_text(answer, "prediction", 0, &side)) {
    fprintf(stderr, "%s\n", ingot_last_error());
    return 1;
  }
  const int right = strcmp(side, "above") == 0;
  ingot_values_free(answer);
  ingot_values_free(point);
  ingot_model_free(model);
  return right ? 0 : 1;
}
