{ Teaches an ONNX model's head to tell the points inside a circle from those outside, and saves it.
  Usage: tune MODEL.onnx TUNED.onnx. The model takes float32 [batch, 2], and gives two logits. }
program Tune;

uses
  SysUtils, Ingot;

const
  Count = 256;

var
  Points: array[0..Count - 1, 0..1] of Single;
  Inside: array[0..Count - 1] of Int64;
  Inputs, Targets: PIngotValues;

procedure MakeExamples;
var
  I: Integer;
begin
  for I := 0 to Count - 1 do
  begin
    Points[I, 0] := (I mod 16) / 7.5 - 1;
    Points[I, 1] := (I div 16) / 7.5 - 1;
    Inside[I] := Ord(Sqr(Points[I, 0]) + Sqr(Points[I, 1]) < 0.7);
  end;
  IngotCheck(ingot_values_create(Inputs));
  IngotCheck(ingot_values_create(Targets));
  IngotAddArray(Inputs, '', INGOT_FLOAT32, [Count, 2], @Points);
  IngotAddArray(Targets, '', INGOT_INT64, [Count], @Inside);
end;

procedure TuneHead(const Source, Destination: UTF8String);
var
  Options: TIngotLoadOptions;
  Model: PIngotModel;
  Step: Integer;
  Loss: Double;
begin
  Options := Default(TIngotLoadOptions);
  Options.Size := SizeOf(Options);
  Options.LR := 0.05;
  Options.Freeze := '*,!head';
  IngotCheck(ingot_load(PAnsiChar(Source), @Options, Model));
  try
    for Step := 1 to 300 do
      IngotCheck(ingot_train_step(Model, Inputs, Targets, Loss));
    IngotCheck(ingot_save(Model, PAnsiChar(Destination)));
  finally
    ingot_model_free(Model);
  end;
end;

function Accuracy(const Path: UTF8String): Double;
type
  TLogits = array[0..Count - 1, 0..1] of Single;
var
  Model: PIngotModel;
  Outputs: PIngotValues;
  Output: TIngotArray;
  I: Integer;
begin
  Outputs := nil;
  IngotCheck(ingot_load(PAnsiChar(Path), nil, Model));
  try
    IngotCheck(ingot_predict(Model, Inputs, Outputs));
    IngotCheck(ingot_get_array(Outputs, '', 0, Output));
    Result := 0;
    for I := 0 to Count - 1 do
      if Ord(TLogits(Output.Data^)[I, 1] > TLogits(Output.Data^)[I, 0]) = Inside[I] then
        Result := Result + 1 / Count;
    WriteLn(Format('%s: accuracy %.2f', [ExtractFileName(Path), Result]));
  finally
    ingot_values_free(Outputs);
    ingot_model_free(Model);
  end;
end;

begin
  if ParamCount <> 2 then
  begin
    WriteLn(ErrOutput, 'Usage: tune MODEL.onnx TUNED.onnx');
    Halt(2);
  end;
  MakeExamples;
  Accuracy(ParamStr(1));
  TuneHead(ParamStr(1), ParamStr(2));
  if Accuracy(ParamStr(2)) < 0.9 then
    ExitCode := 1;
  ingot_values_free(Inputs);
  ingot_values_free(Targets);
end.
