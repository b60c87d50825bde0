{ Free Pascal traps on overflow, division by zero and NaN. The library must meet all three unharmed,
  and leave the traps on. Usage: traps_test points.onnx }
program TrapsTest;

uses
  SysUtils, Math, Ingot;

procedure Expect(Condition: Boolean; const What: string);
begin
  if not Condition then
    raise Exception.Create('Expected ' + What);
end;

function Traps(Zero: Double): Boolean;
begin
  try
    Result := 1 / Zero < 0;
  except
    on EMathError do
      Result := True;
  end;
end;

function StopAtThree(User: Pointer; Step, Steps: Int64; Loss: Double): Int32; cdecl;
begin
  PInt64(User)^ := Step;
  Result := Ord(Step = 3);
end;

procedure TrainOnNumbersThatOverflow;
const
  Points: array[0..3] of Single = (3e38, 3e38, Infinity, NaN);
  Classes: array[0..1] of Int64 = (0, 1);
var
  Model: PIngotModel;
  Inputs, Targets, Outputs: PIngotValues;
  Logits: TIngotArray;
  Loss: Double;
begin
  IngotCheck(ingot_load(PAnsiChar(ParamStr(1)), nil, Model));
  IngotCheck(ingot_values_create(Inputs));
  IngotCheck(ingot_values_create(Targets));
  IngotAddArray(Inputs, 'points', INGOT_FLOAT32, [2, 2], @Points);
  IngotAddArray(Targets, 'logits', INGOT_INT64, [2], @Classes);
  IngotCheck(ingot_predict(Model, Inputs, Outputs));
  IngotCheck(ingot_get_array(Outputs, 'logits', 0, Logits));
  Expect(IsNan(PSingle(Logits.Data)[3]), 'NaN from NaN');
  try
    IngotCheck(ingot_train_step(Model, Inputs, Targets, Loss));
    Expect(False, 'the step to fail');
  except
    on Error: EIngotError do
      Expect((Error.Status = INGOT_FAILED) and (Pos('not finite', Error.Message) > 0), 'the cause');
  end;
end;

{ A column that never varies has no spread to divide by, and an empty cell is NaN. }
procedure TrainOnAFlatTable;
var
  Table: TextFile;
  Options: TIngotTrainOptions;
  Scores: PIngotValues;
  Row: Integer;
  Reached: Int64;
begin
  AssignFile(Table, 'flat.csv');
  Rewrite(Table);
  WriteLn(Table, 'flat,x,y');
  WriteLn(Table, '1,,0.5');
  for Row := 1 to 30 do
    WriteLn(Table, '1,', Row, ',', Row, '.5');
  CloseFile(Table);
  Options := Default(TIngotTrainOptions);
  Options.Size := SizeOf(Options);
  Options.Target := 'y';
  Options.Number := 'flat,x';
  Options.Steps := 6;
  Options.Progress := StopAtThree;
  Options.User := @Reached;
  Expect(ingot_train('flat.csv', 'run', @Options, Scores) = INGOT_STOPPED, 'a stop');
  Options.Resume := 1;
  IngotCheck(ingot_train('flat.csv', 'run', @Options, Scores));
  Expect(Reached = 6, 'six steps');
end;

var
  Mask: TFPUExceptionMask;
begin
  Mask := GetExceptionMask;
  Expect(ingot_api_version = INGOT_C_VERSION, 'the unit''s version');
  TrainOnNumbersThatOverflow;
  TrainOnAFlatTable;
  Expect(GetExceptionMask = Mask, 'the same mask');
  Expect(Traps(ParamCount - 1), 'the traps to be on');
end.
